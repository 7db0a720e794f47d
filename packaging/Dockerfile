# make dist && docker build -f packaging/Dockerfile -t hangsnoop build/dist
# For arm64, on x86-64:
# make dist ARCH=arm64 && docker build --platform linux/arm64 -f packaging/Dockerfile -t hangsnoop build/arm64/dist
FROM scratch
COPY . /opt/hangsnoop/
ENTRYPOINT ["/opt/hangsnoop/hangsnoop"]
