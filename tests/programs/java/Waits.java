import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.ReentrantLock;

/** Waits in every way that Java has, and prints how long. The argument is the number of rounds. */
public final class Waits {
    static final class Account {}
    static final class Mailbox { boolean isFull; }

    static final Account account = new Account();
    static final Mailbox mailbox = new Mailbox();
    static final ReentrantLock lock = new ReentrantLock();
    static final Semaphore held = new Semaphore(0), done = new Semaphore(0);
    static final Map<String, Long> truth = new ConcurrentHashMap<>();

    static void note(String what, long since) {
        truth.merge(what, System.nanoTime() - since, Long::sum);
    }

    static void letWait(int milliseconds) throws InterruptedException {
        held.release();
        Thread.sleep(milliseconds);
    }

    static void holdLong() throws InterruptedException {
        synchronized (account) { letWait(45); }
    }

    static void holdBriefly() throws InterruptedException {
        synchronized (account) { letWait(15); }
    }

    static synchronized void holdClass() throws InterruptedException { letWait(20); }

    static void holdLock() throws InterruptedException {
        lock.lock();
        letWait(30);
        lock.unlock();
    }

    static void post() throws InterruptedException {
        letWait(20);
        synchronized (mailbox) {
            mailbox.isFull = true;
            mailbox.notify();
        }
    }

    static void deposit(String holder) {
        long since = System.nanoTime();
        synchronized (account) { note(holder, since); }
    }

    static void useClass() {
        long since = System.nanoTime();
        synchronized (Waits.class) { note("holdClass", since); }
    }

    static void useLock() {
        long since = System.nanoTime();
        lock.lock();
        note("holdLock", since);
        lock.unlock();
    }

    static void receive() throws InterruptedException {
        long since = System.nanoTime();
        synchronized (mailbox) {
            while (!mailbox.isFull)
                mailbox.wait();
            mailbox.isFull = false;
        }
        note("post", since);
    }

    enum Step { LONG, BRIEF, CLASS, LOCK, POST }

    static void hold(Step step) throws InterruptedException {
        switch (step) {
        case LONG -> holdLong();
        case BRIEF -> holdBriefly();
        case CLASS -> holdClass();
        case LOCK -> holdLock();
        case POST -> post();
        }
    }

    static void await(Step step) throws InterruptedException {
        switch (step) {
        case LONG -> deposit("holdLong");
        case BRIEF -> deposit("holdBriefly");
        case CLASS -> useClass();
        case LOCK -> useLock();
        case POST -> receive();
        }
    }

    static final class Waiter extends Thread {
        final int rounds;

        Waiter(int rounds) {
            super("a name that will be replaced");
            this.rounds = rounds;
        }

        @Override
        public void run() {
            try {
                for (int i = 0; i < rounds; i++) {
                    for (Step step : Step.values()) {
                held.acquire();
                await(step);
                done.release();
            }
        }
    }
    catch (InterruptedException error) {
        throw new IllegalStateException(error);
    }
}
}

public static void main(String[] arguments) throws InterruptedException {
    int rounds = Integer.parseInt(arguments[0]);
    Thread waiter = new Waiter(rounds);
    note("start", System.nanoTime());
    waiter.start();
    System.out.println("ready");
    for (int i = 0; i < rounds; i++) {
        if (i == 1)
            waiter.setName("the waiter, renamed by another: \u00e9\u4e16\ud83d\ude00");
        for (Step step : Step.values()) {
            hold(step);
            done.acquire();
        }
    }
    waiter.join();
    truth.forEach((what, time) -> System.out.println("truth " + what + " " + time / 1e9));
}
}
