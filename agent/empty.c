/* What a 32-bit child preloads in place of the sampler, so that its loader has no complaint. */
__attribute__((unused)) static const char nothing;
