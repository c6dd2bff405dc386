FROM python:3.11-slim
WORKDIR /app
COPY pyproject.toml README.md LICENSE ./
COPY verifenv verifenv
RUN pip install --no-cache-dir .
USER nobody
WORKDIR /tmp
RUN verifenv lab --validate
EXPOSE 8787
CMD ["verifenv", "lab", "--host", "0.0.0.0", "--port", "8787"]
