/** Makes garbage, some of which lives for a while, in as many rounds as the argument says. */
public final class Garbage {
    static final Object[] kept = new Object[100_000];

    public static void main(String[] arguments) throws InterruptedException {
        Thread.currentThread().setName("the maker of all the garbage");
        int rounds = Integer.parseInt(arguments[0]);
        for (int round = 1; round <= rounds; round++) {
            for (int i = 0; i < kept.length; i++)
                kept[i] = new byte[100];
            Thread.sleep(20);
            if (round % 4 == 0)
                System.gc();
        }
        System.out.println("done");
    }
}
