# From the repository's root:  docker build -f deploy/Dockerfile --build-arg EXTRAS=ocr,postgresql -t evidence .
FROM python:3.12-slim AS build
ARG EXTRAS=""
# A mirror, if one is given. pip reads it from the environment.
ARG PIP_INDEX_URL
COPY . /source
RUN python -m venv /opt/evidence \
    && /opt/evidence/bin/pip install --no-cache-dir "/source${EXTRAS:+[$EXTRAS]}"

FROM python:3.12-slim
# The font is for cards. A pinned version would vanish from the mirrors.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-wqy-microhei \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --user-group --home-dir /data --no-create-home --shell /usr/sbin/nologin evidence \
    && install -d -o evidence -g evidence -m 700 /data
COPY --from=build /opt/evidence /opt/evidence
COPY --chmod=644 bot.py /opt/evidence/bot.py

# The data lies one level down, which leaves room on the volume for `evidence backup /data/NAME`.
ENV PATH=/opt/evidence/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    HOST=0.0.0.0 \
    PORT=8080 \
    EVIDENCE_DATA_DIR=/data/evidence
USER 10001:10001
WORKDIR /opt/evidence
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=30s --timeout=20s --start-period=120s --retries=3 \
    CMD ["python", "-c", "import http.client, os, sys; bot = http.client.HTTPConnection('127.0.0.1', int(os.environ['PORT']), timeout=15); bot.request('GET', '/healthz'); sys.exit(bot.getresponse().status != 200)"]
CMD ["python", "bot.py"]
