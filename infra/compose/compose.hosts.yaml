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
      # One by one, since certbot's are links that lead out of their folder.
      - {type: bind, source: "${WILDCARD_FOLDER:?set it in .env}/fullchain.pem", target: /wildcard/fullchain.pem, read_only: true}
      - {type: bind, source: "${WILDCARD_FOLDER:?set it in .env}/privkey.pem", target: /wildcard/privkey.pem, read_only: true}
