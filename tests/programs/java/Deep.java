/** Works under more stack than the kernel copies, and then overflows its stack. */
public final class Deep {
    static volatile long sink;

    static long work(int count) {
        long value = sink;
        for (int i = 0; i < count; i++)
            value = value * 31 + i;
        return value;
    }

    static long down(int depth, int count) {
        return depth == 0 ? work(count) : down(depth - 1, count) + sink;
    }

    public static void main(String[] arguments) {
        for (int round = 0; round < 100; round++)
            sink = down(3000, 3_000_000);
        try {
            down(Integer.MAX_VALUE, 0);
        } catch (StackOverflowError error) {
            System.out.println("overflowed");
        }
    }
}
