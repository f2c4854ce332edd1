environment: prod
web_servers: 3
flavor: m1.large
