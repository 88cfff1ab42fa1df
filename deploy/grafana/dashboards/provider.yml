apiVersion: 1
providers:
  - name: chronostream
    type: file
    options:
      path: /etc/grafana/provisioning/dashboards
