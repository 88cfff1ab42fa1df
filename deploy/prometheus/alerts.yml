groups:
  - name: chronostream
    rules:
      - alert: ChronostreamNoGateway
        expr: absent(up{job="chronostream-gateway"} == 1)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No gateway answers. Their logs say why they cannot start.

      - alert: ChronostreamNoMapper
        expr: absent(up{job="chronostream-mapper"} == 1)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No mapper answers. Inputs are stored but not applied, and streams stall once the inboxes fill.

      - alert: ChronostreamStoreFailing
        expr: sum(rate(chronostream_store_errors_total[2m])) > 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: Calls to Redis keep failing. See whether it is up, and whether it has reached maxmemory.

      - alert: ChronostreamRequestsFailing
        # A probe of a draining replica fails by design.
        expr: >-
          sum(rate(chronostream_request_seconds_count{job="chronostream-gateway", status=~"5..", route!="readyz"}[5m]))
          / sum(rate(chronostream_request_seconds_count{job="chronostream-gateway", route!~"readyz|healthz|get_metrics"}[5m]))
          > 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Over 5% of requests end in a server error. The gateways' logs have each one's route and id.

      - alert: ChronostreamReplicaDown
        expr: up{job=~"chronostream-(gateway|mapper)"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A replica has not answered for 5 minutes. The others carry its load.

      - alert: ChronostreamLagging
        expr: histogram_quantile(0.95, sum by (le) (rate(chronostream_lag_seconds_bucket[5m]))) > 5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Memory is over 5 s behind its inputs. Add perceivers if the perceive stage is slow, and else mappers.

      - alert: ChronostreamFramesFailing
        # A labelled counter first appears at 1, which increase() alone would miss.
        expr: >-
          increase(chronostream_frames_total{outcome="failed"}[10m]) > 0
          or (chronostream_frames_total{outcome="failed"} unless chronostream_frames_total{outcome="failed"} offset 10m)
        labels: { severity: warning }
        annotations:
          summary: Acknowledged frames could not be applied. Their sessions' warnings and the mapper's log say why.

      - alert: ChronostreamLeasesLost
        expr: sum(rate(chronostream_lease_changes_total{change="lost"}[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Mappers keep losing sessions that they hold. They are short of CPU, or Redis is stalling.

      - alert: ChronostreamPerceptionUnavailable
        expr: sum(rate(chronostream_keyframes_total{outcome="unavailable"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Keyframes go unperceived, so new objects are missed. The perceiver is down or too busy.

      - alert: ChronostreamModelFailing
        expr: >-
          sum(rate(chronostream_model_requests_total{outcome=~"model_unavailable|model_busy|model_timeout"}[5m]))
          / sum(rate(chronostream_model_requests_total[5m]))
          > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over 10% of requests to the model fail. Questions that geometry can answer are not affected.
