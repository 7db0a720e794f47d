# make dist && docker build -f packaging/Dockerfile -t hangsnoop build/dist
FROM scratch
COPY . /opt/hangsnoop/
ENTRYPOINT ["/opt/hangsnoop/hangsnoop"]
