package io.dimkey;

import io.dimkey.v1.KeyReply;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The ids of the most recently used keys of each of a plan's targets. */
final class IdCache {
  private final KeyPlan plan;
  private final int capacity;
  private final List<Map<Key, Long>> ids = new ArrayList<>();
  private List<Object> idSpace;
  private int generation;

  IdCache(KeyPlan plan, int capacity) {
    this.plan = plan;
    this.capacity = capacity;
    plan.targets.forEach(target -> ids.add(new LinkedHashMap<>(16, 0.75f, true)));
  }

  Key[] keysOf(Object[] inputs) {
    Key[] keys = new Key[ids.size()];
    for (int i = 0; i < keys.length; i++) {
      keys[i] = plan.targets.get(i).keyOf(inputs);
    }
    return keys;
  }

  /** The ids of all these keys, or null if one is not here. */
  Long[] get(Key[] keys) {
    Long[] found = new Long[keys.length];
    for (int i = 0; i < keys.length; i++) {
      found[i] = ids.get(i).get(keys[i]);
      if (found[i] == null) {
        return null;
      }
    }
    return found;
  }

  void put(Key[] keys, Keyed answer) {
    for (int i = 0; i < keys.length; i++) {
      Long id = answer.id(i);
      Map<Key, Long> map = ids.get(i);
      // A key that is not known now may be known later.
      if (id != null && !plan.isUnknown(i, id)) {
        map.put(keys[i], id);
      }
      if (map.size() > capacity) {
        map.remove(map.keySet().iterator().next());
      }
    }
  }

  /** Drops everything if the reply comes from another id space than the last one did. */
  void observe(KeyReply reply) {
    List<Object> seen = new ArrayList<>();
    seen.add(reply.getStore());
    reply.getResultsList().forEach(result -> seen.add(result.getDimensionId()));
    if (idSpace != null && !idSpace.equals(seen)) {
      ids.forEach(Map::clear);
      generation++;
    }
    idSpace = seen;
  }

  /** Changes whenever the ids that were taken from the cache become void. */
  int generation() {
    return generation;
  }
}
