# Added to compose.yaml, this gives each workspace a host of its own.
x-addresses: &addresses
  environment:
    TRADEHALL_WORKSPACE_URL: https://{slug}.${WORKSPACE_DOMAIN:?set it in .env}

services:
  web: *addresses
  worker: *addresses
  caddy:
    environment:
      WORKSPACE_DOMAIN: ${WORKSPACE_DOMAIN:?set it in .env}
      WILDCARD_FOLDER: /wildcard
    volumes:
      - ./workspaces.caddy:/etc/caddy/sites/workspaces.caddy:ro
      - ${WILDCARD_FOLDER:?set it in .env}:/wildcard:ro
