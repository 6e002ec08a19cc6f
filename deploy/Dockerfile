# From the repository's root: docker build -f deploy/Dockerfile -t chidori .
FROM node:24-slim AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN node scripts/build.ts && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:24-slim
COPY --from=build /src/package.json /src/LICENSE /opt/chidori/
COPY --from=build /src/node_modules /opt/chidori/node_modules
COPY --from=build /src/bin /opt/chidori/bin
COPY --from=build /src/dist /opt/chidori/dist
COPY --from=build /src/proto /opt/chidori/proto
COPY --from=build /src/templates /opt/chidori/templates
COPY --from=build /src/examples /opt/chidori/examples
RUN ln -s /opt/chidori/bin/chidori.js /usr/local/bin/chidori \
  && ln -s /opt/chidori/bin/chidorid.js /usr/local/bin/chidorid \
  && install -d -o 1000 -g 1000 -m 700 /data /data/workspace

# The image's `node` user, by number, so that Kubernetes can tell that it is not root.
USER 1000:1000
# The daemon refuses this host without CHIDORI_API_KEY.
ENV CHIDORI_HOST=0.0.0.0 CHIDORI_DIR=/data CHIDORI_WORKSPACE_ROOT=/data/workspace
WORKDIR /data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:8080/health').then((r) => process.exit(r.ok ? 0 : 1), () => process.exit(1))"]
ENTRYPOINT ["chidorid"]
