FROM python:3.14-bookworm AS build
# Without GGML_NATIVE, llama.cpp targets any x86-64 CPU with AVX2, or any 64-bit Arm, and not just the builder's.
ENV CMAKE_ARGS="-DGGML_NATIVE=OFF -DLLAVA_BUILD=OFF"
WORKDIR /source
COPY requirements.lock ./
# Its own layer, so that a change to the source does not compile llama.cpp again.
RUN python -m venv /opt/daat-locus && /opt/daat-locus/bin/pip install --no-cache-dir -c requirements.lock llama-cpp-python
COPY pyproject.toml README.md ./
COPY daat_locus daat_locus
COPY webui webui
RUN /opt/daat-locus/bin/pip install --no-cache-dir -c requirements.lock .

FROM python:3.14-slim-bookworm
# Debian drops a package's old versions, so a pinned one would break the build.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends git libgomp1 && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --home-dir /data --uid 1000 agent
COPY --from=build /opt/daat-locus /opt/daat-locus
ENV PATH="/opt/daat-locus/bin:$PATH"
USER 1000
WORKDIR /data
VOLUME /data
EXPOSE 53825
HEALTHCHECK --start-period=30s CMD ["daat-locus", "daemon", "status"]
CMD ["daat-locus", "daemon", "run"]
