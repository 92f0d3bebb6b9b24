# One image for every service and the CLI. The context is the root of the checkout.
FROM node:24.18.0-bookworm-slim AS base
WORKDIR /app

FROM base AS build
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
# COPY keeps the checkout's file modes, which a strict umask closes to other users.
RUN npm run build && chmod -R a+rX LICENSE package.json deploy dist

FROM base
# A new volume takes the mode of its mount point, so these let the containers run under any uid.
RUN install -d -m 1777 /var/lib/drover /var/lib/backups /var/lib/simulator /var/lib/cluster /run/grafana \
  && ln -s /app/dist/cli/main.js /usr/local/bin/drover
COPY --from=build /app/LICENSE /app/package.json ./
COPY --from=build /app/deploy deploy
COPY --from=build /app/dist dist
ENV NODE_ENV=production DROVER_DATA_DIR=/var/lib/drover
USER 1000:1000
ENTRYPOINT []
CMD ["drover", "--help"]
