# From the repository's root: docker build -f infra/Dockerfile -t tradehall .
FROM python:3.11-slim AS base

FROM base AS build
WORKDIR /src
ENV UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1
COPY pyproject.toml requirements.txt ./
# The lock gives versions and hashes, and pyproject.toml chooses from it what the service needs to run.
RUN sed -n '/^uv==/,/[^\\]$/p' requirements.txt > uv.txt \
    && pip install --no-cache-dir --require-hashes -r uv.txt \
    && uv venv /opt/tradehall \
    && uv pip install --python /opt/tradehall --require-hashes --constraints requirements.txt -r pyproject.toml
COPY . .
RUN uv build --wheel --require-hashes --build-constraints requirements.txt \
    && uv pip install --python /opt/tradehall --no-deps dist/*.whl
# For backup and restore. Debian's are older than Postgres 18, so these are the embedded server's, with their libraries.
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
RUN programs=$(/opt/tradehall/bin/python -c 'import tradehall.embedded.programs as p; print(p.programs_folder())') \
    && install -D -t /opt/postgres/bin "$programs"/{pg_dump,pg_restore,psql} \
    && ldd "$programs"/{pg_dump,pg_restore,psql} | grep -o "$programs/\.\./[^ ]*" | xargs -n 1 install -D -t /opt/postgres/lib

FROM base
COPY --from=build /opt /opt
ENV TRADEHALL_POSTGRES_PROGRAMS=/opt/postgres/bin
# Only /tmp is written to, so the root file system can be read-only.
ENV PATH=/opt/tradehall/bin:$PATH HOME=/nonexistent TRADEHALL_HOME=/nonexistent PYTHONUNBUFFERED=1
# For the volume of an example app, which takes this folder's owner.
RUN install -d -o 10001 -g 10001 /data
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=6s --start-period=2m \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["tradehall"]
CMD ["serve", "--host", "0.0.0.0", "--no-jobs"]
