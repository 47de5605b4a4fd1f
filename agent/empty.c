/* What a 32-bit child loads in place of our libraries, so that its loader has no complaint. */
unsigned la_version(unsigned version);

/* As an auditor, it declines. */
unsigned la_version(unsigned version) {
    (void)version;
    return 0;
}
