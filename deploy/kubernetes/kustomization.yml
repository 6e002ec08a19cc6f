apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [statefulset.yml, services.yml]
images:
  # No image is published: build deploy/Dockerfile, push it, and name it here.
  - name: chidori
    newName: registry.example.com/chidori
    newTag: 0.1.0
