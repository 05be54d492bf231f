image: {repository: images.example.com/tradehall, tag: "0.1.0"}
host: books.example.com
mailFrom: books@example.com
trustedProxies: [10.42.0.0/16]
existingSecret: tradehall
migration: {existingSecret: tradehall-owner}
