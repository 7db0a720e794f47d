# One watcher on each node. Set the image first; docs/fleet.md explains the rest.
apiVersion: v1
kind: Namespace
metadata:
  name: hangsnoop
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: hangsnoop
  namespace: hangsnoop
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: hangsnoop
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hangsnoop
    spec:
      hostPID: true
      # For the node's sockets, and for its name in findings.
      hostNetwork: true
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 5
      nodeSelector:
        kubernetes.io/os: linux
      # Keep only the processors that your image is built for.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: kubernetes.io/arch, operator: In, values: [amd64, arm64]}
      tolerations:
        - operator: Exists
      containers:
        - name: hangsnoop
          image: registry.example/hangsnoop:TAG
          args:
            - watch
            - --json
            - --state-dir=/var/lib/hangsnoop
            - --evidence-dir=/var/lib/hangsnoop/evidence
            - --metrics-listen=$(NODE_IP):9465
          env:
            - name: NODE_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.hostIP
          ports:
            - name: metrics
              containerPort: 9465
          securityContext:
            # Capabilities alone leave it in its own cgroup namespace, where the node's units have other paths.
            privileged: true
            readOnlyRootFilesystem: true
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 256Mi}
          volumeMounts:
            - {name: systemd, mountPath: /run/systemd, readOnly: true}
            - {name: dbus, mountPath: /run/dbus, readOnly: true}
            - {name: state, mountPath: /var/lib/hangsnoop}
      # Folders, since a socket is replaced when its server restarts.
      volumes:
        - {name: systemd, hostPath: {path: /run/systemd, type: DirectoryOrCreate}}
        - {name: dbus, hostPath: {path: /run/dbus, type: DirectoryOrCreate}}
        - {name: state, hostPath: {path: /var/lib/hangsnoop, type: DirectoryOrCreate}}
