static inline unsigned long scramble(unsigned long value, unsigned long by, long rounds) {
    for (long i = 0; i < rounds; i++)    /* scramble loop */
        value = (value + ~0UL / 3) / by; /* divide */
    return value;
}
