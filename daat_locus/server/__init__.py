"""HTTP, WebSocket and dashboard transports."""
