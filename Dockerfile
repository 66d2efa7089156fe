ARG BASE=python:3.14-slim

FROM ${BASE} AS system
# The base has no bytecode for the standard library, and a read-only container can keep none.
RUN python -m compileall -q /usr/local/lib/python3*

FROM system AS build
RUN pip install --no-cache-dir uv && uv venv /opt/covey
ENV PATH=/opt/covey/bin:$PATH UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 VIRTUAL_ENV=/opt/covey
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY client/covey/version.py client/covey/
RUN uv pip install -c constraints.txt -r pyproject.toml --extra cluster --extra onnx
COPY migrations migrations
COPY app app
COPY client client
# Compile the kernels for app/runtime/kernel_cache.py to find.
RUN uv pip install --no-deps . \
    && cd /opt/covey/lib/python3*/site-packages/app/ml/kernels \
    && NUMBA_CACHE_DIR=$PWD/compiled covey compile \
    && chmod -R a+rX compiled

FROM system
RUN useradd --uid 10001 --user-group --home-dir /data --no-create-home covey \
    && install -d -o covey -g covey -m 700 /data /storage
COPY --from=build /opt/covey /opt/covey
ENV PATH=/opt/covey/bin:$PATH COVEY_HOST=0.0.0.0 COVEY_DATA_DIR=/data
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
# On another kind of CPU than the one that built the image, the first start compiles.
# COVEY_PORT may be an address that Kubernetes has put there: see app/settings.py.
HEALTHCHECK --interval=10s --timeout=10s --start-period=5m CMD ["python", "-c", \
    "import http.client as h, os; p = os.getenv('COVEY_PORT', ''); c = h.HTTPConnection('127.0.0.1', int(p) if p.isdigit() else 8000); c.request('GET', '/readyz'); assert c.getresponse().status == 200"]
CMD ["covey", "serve"]
