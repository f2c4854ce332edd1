# Production
size: large
servers: 3
dns:
  - 10.0.0.55
  - 10.0.0.53
labels: {role: web, tier: "${var.size}"}
