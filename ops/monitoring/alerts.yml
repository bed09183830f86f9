# Prometheus alert rules for a scrape job named dimkey. docs/operations.md says what to do for each.
groups:
  - name: dimkey
    rules:
      - alert: DimkeyDown
        expr: up{job="dimkey"} == 0 or dimkey_readable == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer, or cannot read its store."

      - alert: DimkeyWritesStopped
        expr: dimkey_writable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} issues no ids: a write failed, or the disk is full."

      - alert: DimkeyAwaitsResume
        expr: dimkey_fenced == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} was restored or copied, and issues no ids until it is resumed."

      - alert: DimkeyIdsRunningOut
        expr: >
          dimkey_ids_left < 0.1 * (dimkey_ids_left + dimkey_members)
          or predict_linear(dimkey_ids_left[1d], 14 * 86400) < 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} has under a tenth of its ids left, or under two weeks' worth."

      - alert: DimkeyDiskRunningOut
        expr: >
          dimkey_disk_free_bytes < 2 * 1024 ^ 3
          or predict_linear(dimkey_disk_free_bytes[6h], 86400) < 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has under 2 GiB of disk left, or under a day's worth."

      # A source that changes the format of its keys makes every one of them look new.
      - alert: DimkeyNewKeySurge
        expr: >
          dimkey_members{kind="dimension"} - dimkey_members offset 1h
          > clamp_min(0.2 * (dimkey_members offset 1h), 1000)
          and dimkey_members offset 1h > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} grew by over a fifth within an hour."

      - alert: DimkeyOverloaded
        expr: rate(dimkey_overload_refusals_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing calls for --max-calls or --memory."

      - alert: DimkeyAccessRefused
        expr: increase(dimkey_access_refusals_total[10m]) > 20
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refuses many calls for their credentials or rights."

      - alert: DimkeyCertificateExpiring
        expr: dimkey_certificate_expiry_timestamp_seconds - time() < 21 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} expires within three weeks."

      - alert: DimkeyNodeBehind
        expr: max by (node) (dimkey_node_lag) > 10000 or min by (node) (dimkey_node_silent_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Node {{ $labels.node }} is far behind its group's log, or has gone silent."
