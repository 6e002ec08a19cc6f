global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # The alert ChidoriDown looks for this job name.
  - job_name: chidori
    authorization:
      credentials_file: /run/secrets/chidori_api_key
    static_configs:
      - targets: ["east:8080", "west:8080"]
