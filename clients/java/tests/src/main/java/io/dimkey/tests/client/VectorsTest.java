package io.dimkey.tests.client;

import static io.dimkey.tests.Checks.refused;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.dimkey.DimkeyException;
import io.dimkey.Fields;
import io.dimkey.Frame;
import io.dimkey.Keying;
import io.dimkey.Values;
import io.dimkey.tests.WithServer;
import io.dimkey.v1.DimensionSpec;
import io.dimkey.v1.OnMiss;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/** The ids that the C and Python clients get too. */
class VectorsTest extends WithServer {
  @TestFactory
  Stream<DynamicTest> vectors() throws IOException {
    String text = Files.readString(Path.of("tests/vectors/keys.json"));
    return list(JsonParser.parseString(text).getAsJsonObject(), "vectors").stream()
        .map(JsonElement::getAsJsonObject)
        .map(vector -> DynamicTest.dynamicTest(text(vector, "name"), () -> check(vector)));
  }

  private void check(JsonObject vector) {
    String name = text(vector, "name");
    client.createDimension(specOf(name, vector.getAsJsonObject("dimension")));
    for (JsonElement element : list(vector, "steps")) {
      JsonObject step = element.getAsJsonObject();
      Supplier<Values> call = () -> call(name, step);
      if (step.has("error")) {
        DimkeyException error = refused(text(step, "error"), "", call::get);
        assertEquals(step.has("row") ? step.get("row").getAsLong() : error.row(), error.row());
      } else {
        assertEquals(
            list(step, "ids").stream().map(id -> valueOf("int64", id)).toList(), call.get());
      }
    }
    assertEquals(vector.get("members").getAsLong(), client.counter(name).getMembers());
  }

  private static DimensionSpec specOf(String name, JsonObject dimension) {
    DimensionSpec.Builder spec = DimensionSpec.newBuilder().setName(name);
    for (JsonElement element : list(dimension, "key")) {
      JsonObject part = element.getAsJsonObject();
      spec.addKey(Fields.parse(text(part, "name") + ":" + text(part, "type")));
    }
    list(dimension, "nulls").forEach(spelling -> spec.addNulls(spelling.getAsString()));
    if (dimension.has("start")) {
      spec.getStartBuilder().setValue(dimension.get("start").getAsLong());
    }
    if (dimension.has("max_id")) {
      spec.getMaxIdBuilder().setValue(dimension.get("max_id").getAsLong());
    }
    if (dimension.has("unknown_id")) {
      spec.getUnknownIdBuilder().setValue(dimension.get("unknown_id").getAsLong());
    }
    return spec.build();
  }

  private Values call(String dimension, JsonObject step) {
    Frame facts = null;
    for (JsonElement element : list(step, "columns")) {
      JsonObject column = element.getAsJsonObject();
      List<Object> values =
          list(column, "values").stream().map(v -> valueOf(text(column, "type"), v)).toList();
      facts =
          facts == null ? Frame.of("a", values) : facts.with("a" + facts.names().size(), values);
    }
    Keying keying =
        Keying.of("id:" + dimension, facts.names().toArray(String[]::new))
            .dateFormat(text(step, "date_format"))
            .timezone(text(step, "timezone"));
    for (JsonElement spelling : list(step, "nulls")) {
      keying = keying.nullText(spelling.getAsString());
    }
    if (step.has("on_miss")) {
      keying =
          keying.onMiss(
              OnMiss.valueOf("ON_MISS_" + text(step, "on_miss").toUpperCase(Locale.ROOT)));
    }
    boolean assign = text(step, "call").equals("assign");
    return (assign ? client.assign(facts, keying) : client.lookup(facts, keying)).column("id");
  }

  private static Object valueOf(String type, JsonElement value) {
    if (value.isJsonNull()) {
      return null;
    }
    return switch (type) {
      case "text" -> value.getAsString();
      case "bytes" -> HexFormat.of().parseHex(value.getAsString());
      case "date" -> LocalDate.ofEpochDay(value.getAsLong());
      case "timestamp" -> Values.instantOf(value.getAsLong());
      case "float64" -> Double.valueOf(value.getAsDouble());
      case "int64" -> Long.valueOf(value.getAsLong());
      default -> throw new IllegalArgumentException(type);
    };
  }

  private static String text(JsonObject object, String name) {
    return object.has(name) ? object.get(name).getAsString() : "";
  }

  private static List<JsonElement> list(JsonObject object, String name) {
    return object.has(name) ? object.getAsJsonArray(name).asList() : List.of();
  }
}
