# For docker-compose.yml. Elsewhere, keep the names of the jobs: the alerts and the dashboard use them.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: chronostream-gateway
    static_configs:
      - targets: ["gateway-1:8400", "gateway-2:8400"]

  # By DNS, which lists every replica, and none where a profile is off.
  - job_name: chronostream-mapper
    dns_sd_configs:
      - { names: [mapper], type: A, port: 8400 }

  - job_name: chronostream-perceiver
    dns_sd_configs:
      - { names: [perceiver], type: A, port: 8500 }

  - job_name: chronostream-model
    dns_sd_configs:
      - { names: [model], type: A, port: 8000 }
