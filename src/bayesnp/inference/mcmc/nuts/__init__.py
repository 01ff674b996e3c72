"""The No-U-Turn sampler, with a step size and a metric that warm-up learns."""
