FROM python:3.13-slim AS build
COPY . /source
RUN python -m venv /opt/scamgraph && /opt/scamgraph/bin/pip install --no-cache-dir /source

FROM python:3.13-slim
# LightGBM links against OpenMP.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 scamgraph
COPY --from=build /opt/scamgraph /opt/scamgraph
ENV PATH=/opt/scamgraph/bin:$PATH
USER 1000
WORKDIR /home/scamgraph
CMD ["scamgraph", "--help"]
