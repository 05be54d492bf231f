apiVersion: v2
name: tradehall
description: Tradehall's web workers, job workers and migration, on a Postgres and a Valkey that you provide.
type: application
version: 0.1.0
kubeVersion: ">=1.27.0-0"
