# Example rules for Prometheus. They expect the API's /metrics under the job "vulnlake".
groups:
  - name: vulnlake
    rules:
      - alert: VulnlakeDown
        expr: absent(up{job="vulnlake"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations: { summary: No Vulnlake server answers. }
      - alert: VulnlakeSourceFailing
        expr: max by (source) (vulnlake_source_failing_seconds) > 3 * 3600
        labels: { severity: warning }
        annotations:
          { summary: "{{ $labels.source }} has been failing for three hours. Its last good data still serves." }
      - alert: VulnlakeSourceStale
        expr: max by (source) (vulnlake_source_stale) == 1
        for: 15m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.source }} is too old to rely on. Check the workers, then the upstream." }
      - alert: VulnlakeSourceNotLoaded
        expr: max by (source) (vulnlake_source_loaded{source=~"cvelist|nvd|osv|kev|epss"}) == 0
        for: 3h
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.source }} has never been loaded." }
      - alert: VulnlakeRecordsQuarantined
        expr: delta(vulnlake_source_quarantined[1h]) > 20
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.source }} sends records that cannot be read. Its format may have changed." }
      - alert: VulnlakeReplicaBehind
        expr: vulnlake_store_trouble == 1
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} cannot get the newest generation, and serves an older one." }
      - alert: VulnlakeErrors
        expr: sum(rate(vulnlake_http_request_duration_seconds_count{status="500"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations: { summary: Requests fail with HTTP 500. The server's log has the causes. }
