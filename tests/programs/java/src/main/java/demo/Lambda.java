package demo;

import java.util.function.LongUnaryOperator;

/** All of its time is in the body of a lambda. */
public class Lambda {
    public static void main(String[] args) {
        LongUnaryOperator step = x -> x / (x % 7 + 8) + x / (x % 5 + 6) + x % 99991 + 1234567;
        long state = 1;
        for (int i = 0; i < 20_000_000; i++)
            state = step.applyAsLong(state);
        System.out.println(state);
    }
}
