package demo;

import java.util.function.LongUnaryOperator;

/** Very short calls of every kind, so that samples fall between frames. The graph is known. */
public final class Calls {
    interface Step {
        long take(long x);
    }

    abstract static class Base implements Step { abstract long turn(long x); }

    static final class A extends Base {
        public long take(long x) { return leaf(x) + 1; }
        long turn(long x) { return leaf((int)x); }
    }

    static final class B extends Base {
        public long take(long x) { return recurse(x, 3); }
        long turn(long x) { return many(x, 1, 2, 3, 4, 5, 6, 7, 8); }
    }

    static final class C extends Base {
        public long take(long x) { return copy(x); }
        long turn(long x) { return guarded(x); }
    }

    static final Base[] STEPS = {new A(), new B(), new C()};
    static final LongUnaryOperator LAMBDA = x -> locked(x);
    static final RuntimeException FAILURE = new IllegalStateException();
    static final long[] FROM = new long[64];
    static volatile Object kept;
    static long sink;

    private Calls() {}

    static long leaf(long x) { return x * 31 + 7; }
    static long leaf(int x) { return x * 17L + 3; }
    static long recurse(long x, int depth) {
        return depth == 0 ? x : recurse(x + 1, depth - 1) ^ x;
    }
    static synchronized long locked(long x) { return (long)Math.log(x & 0xffff | 1); }

    static long many(long x, int a, int b, int c, int d, int e, int f, int g, int h) {
        return x + a + b + c + d + e + f + g + h;
    }

    static long copy(long x) {
        long[] to = new long[FROM.length];
        System.arraycopy(FROM, 0, to, 0, (int)(x & 63));
        kept = to;
        return x + 1;
    }

    static long fail(long x) {
        if ((x & 255) == 0)
            throw FAILURE;
        return x;
    }

    static long guarded(long x) {
        try {
            return fail(x);
        } catch (IllegalStateException e) {
            return x + 1;
        }
    }

    static long byInterface(Step step, long x) { return step.take(x); }
    static long byClass(Base base, long x) { return base.turn(x); }

    static void run(int rounds) {
        for (int round = 0; round < rounds; round++)
            for (int i = 0; i < 3000; i++)
                sink +=
                    byInterface(STEPS[i % 3], i) + byClass(STEPS[i % 3], i) + LAMBDA.applyAsLong(i);
    }

    /** With a second argument, it runs in a virtual thread that yields now and then. */
    public static void main(String[] args)
        throws ReflectiveOperationException, InterruptedException {
        int rounds = Integer.parseInt(args[0]);
        if (args.length == 1) {
            run(rounds);
            return;
        }
        Runnable task = () -> {
            for (int i = 0; i < rounds; i++) {
                run(1);
                Thread.yield();
            }
        };
        ((Thread)Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task))
            .join();
    }
}
