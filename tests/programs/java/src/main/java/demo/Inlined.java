package demo;

/** One loop without calls or safepoints, whose time is split 1:3 between two inlined methods. */
public final class Inlined {
    static long sink;

    private Inlined() {}

    static long light(long x) {
        x = (x * x + 1) * x * x * x * x * x * x * x * x * x * x * x * x * x * x + 3; // light
        return x;
    }

    static long heavy(long x) {
        x = (x * x + 5) * x * x * x * x * x * x * x * x * x * x * x * x * x * x + 7; // heavy
        x = (x * x + 9) * x * x * x * x * x * x * x * x * x * x * x * x * x * x + 1; // heavy
        x = (x * x + 3) * x * x * x * x * x * x * x * x * x * x * x * x * x * x + 5; // heavy
        return x;
    }

    static long loop(long x) {
        for (int i = 0; i < 1000; i++)
            x = heavy(light(x));
        return x;
    }

    public static void main(String[] args) {
        for (int round = Integer.parseInt(args[0]); round > 0; round--)
            sink = loop(sink);
    }
}
