# Added to compose.yaml, this runs the apps Shop orders and Bank feed. See docs/shop-orders.md.
x-app: &app
  image: tradehall:local
  pull_policy: never
  entrypoint: [python, -m]
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  logging: {driver: local}
  healthcheck: {disable: true}
  # The image is built with it.
  depends_on:
    migrate: {condition: service_completed_successfully}
  # Like any app, they reach Tradehall only at its public address.
  networks: [apps]

x-app-settings: &app-settings
  TRADEHALL_SERVER: https://${TRADEHALL_HOST:?set it in .env}
  HOST: 0.0.0.0
  APP_DATA: /data/app.sqlite

services:
  shop-orders:
    <<: *app
    command: [marketplace.examples.shop_orders]
    environment:
      <<: *app-settings
      APP_EVENTS_SECRET: ${SHOP_ORDERS_EVENTS_SECRET:-}
    volumes: ["shop-orders:/data"]

  bank-feed:
    <<: *app
    command: [marketplace.examples.bank_feed]
    environment:
      <<: *app-settings
      APP_EVENTS_SECRET: ${BANK_FEED_EVENTS_SECRET:-}
      APP_SECRET_KEY: ${BANK_FEED_SECRET_KEY:?set it in .env}
    volumes: ["bank-feed:/data"]

  caddy:
    environment:
      APPS_HOST: ${APPS_HOST:?set it in .env}
    volumes:
      - ./apps.caddy:/etc/caddy/sites/apps.caddy:ro
    networks: [front, apps]

networks:
  apps:

volumes:
  shop-orders:
  bank-feed:
