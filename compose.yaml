services:
  lab:
    build: .
    ports:
      - "127.0.0.1:8787:8787"
