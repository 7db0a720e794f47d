import java.io.File;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;

/** A thread pool that is idle until the file $GATE appears, and then allocates and contends for a monitor. */
public class Pool {
    static synchronized Integer work() {
        return "x".repeat(100_000).hashCode();
    }

    public static void main(String[] arguments) throws Exception {
        var pool = Executors.newFixedThreadPool(8);
        var batch = Collections.<Callable<Integer>>nCopies(32, Pool::work);
        pool.invokeAll(batch);
        System.out.println("serving");
        while (!new File(System.getenv("GATE")).exists())
            Thread.sleep(50);
        while (true)
            pool.invokeAll(batch);
    }
}
