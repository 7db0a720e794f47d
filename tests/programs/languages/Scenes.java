import java.io.*;
import java.net.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

/** Scenes NAME...: hangs, and healthy threads that look like them, side by side. It is Java 8. */
public class Scenes {
	interface Task {
		void run() throws Exception;
	}

	static final CyclicBarrier initialising = new CyclicBarrier(2);
	static volatile int sink;

	static Thread start(String name, Task task) {
		Thread thread = new Thread(() -> {
			try {
				task.run();
			} catch (Exception error) {
				throw new RuntimeException(error);
			}
		}, name);
		thread.start();
		return thread;
	}

	static void meet(CyclicBarrier both) {
		try {
			both.await();
		} catch (Exception error) {
			throw new RuntimeException(error);
		}
	}

	static void transfer(Object mine, Object theirs, CyclicBarrier both) {
		synchronized (mine) {
			if (both != null)
				meet(both);
			debit(theirs);
		}
	}

	static void debit(Object account) {
		synchronized (account) {
			sink++;
		}
	}

	static void monitors() {
		CyclicBarrier both = new CyclicBarrier(2);
		Object accounts = new Object(), ledger = new Object();

		start("pay", () -> transfer(accounts, ledger, both));
		start("pr\u00fcfen \u2713", () -> transfer(ledger, accounts, both));
	}

	static void cross(String name, Lock first, Lock second, boolean timed) {
		CyclicBarrier both = new CyclicBarrier(2);

		for (Lock[] order : new Lock[][] {{first, second}, {second, first}})
			start(name, () -> {
				order[0].lock();
				both.await();
				if (timed)
					order[1].tryLock(1, TimeUnit.DAYS);
				else
					order[1].lock();
			});
	}

	static void locks() {
		cross("locks", new ReentrantLock(), new ReentrantReadWriteLock().writeLock(), false);
	}

	static void upgrade() {
		ReadWriteLock lock = new ReentrantReadWriteLock();

		start("upgrade", () -> {
			lock.readLock().lock();
			lock.writeLock().lock();
		});
	}

	static void readers() throws Exception {
		ReadWriteLock table = new ReentrantReadWriteLock();

		table.readLock().lock();
		CyclicBarrier both = new CyclicBarrier(3);
		Lock log = new ReentrantLock();
		start("second reader", () -> {
			table.readLock().lock();
			both.await();
			log.lock();
		});
		start("writer", () -> {
			log.lock();
			both.await();
			table.writeLock().lock();
		});
		both.await();
		table.readLock().unlock();
	}

	static class First {
		static {
			meet(initialising);
			new Second();
		}
	}

	static class Second {
		static {
			meet(initialising);
			new First();
		}
	}

	static void classes() {
		start("classes", () -> new First());
		start("classes", () -> new Second());
	}

	static void deadOwner() throws Exception {
		Lock lock = new ReentrantLock();

		start("careless", lock::lock).join();
		start("orphan", lock::lock);
	}

	static void join() {
		Object lock = new Object();

		start("joiner", () -> {
			synchronized (lock) {
				start("joined", () -> debit(lock)).join();
			}
		});
	}

	static void future() {
		Object lock = new Object();
		FutureTask<Object> task = new FutureTask<>(() -> debit(lock), null);

		start("getter", () -> {
			synchronized (lock) {
				start("runner", task::run);
				task.get();
			}
		});
	}

	/** A notified thread cannot leave wait() while the notifier keeps the monitor. */
	static void notified() {
		Object outer = new Object(), inner = new Object();
		CountDownLatch waiting = new CountDownLatch(1);

		start("notified", () -> {
			synchronized (outer) {
				synchronized (inner) {
					waiting.countDown();
					inner.wait();
				}
			}
		});
		start("notifier", () -> {
			waiting.await();
			synchronized (inner) {
				inner.notify();
				debit(outer);
			}
		});
	}

	/** The same with a Condition, whose signalled waiter stays parked for it. */
	static void signalled() {
		Lock outer = new ReentrantLock(), inner = new ReentrantLock();
		Condition ready = inner.newCondition();
		CountDownLatch waiting = new CountDownLatch(1);

		start("signalled", () -> {
			outer.lock();
			inner.lock();
			waiting.countDown();
			ready.await();
		});
		start("signaller", () -> {
			waiting.await();
			inner.lock();
			ready.signal();
			outer.lock();
		});
	}

	static void unreadChild() throws Exception {
		new ProcessBuilder("seq", "1000000").start().waitFor();
	}

	static void starvedPool() throws Exception {
		ExecutorService pool = Executors.newFixedThreadPool(1);

		pool.submit(() -> pool.submit(() -> 1).get()).get();
	}

	static void lostLatch() throws Exception {
		new CountDownLatch(1).await();
	}

	static void timedLocks() {
		cross("timed", new ReentrantLock(), new ReentrantLock(), true);
	}

	static void idlePools() throws Exception {
		Object lock = new Object();

		for (ExecutorService pool : new ExecutorService[] {Executors.newFixedThreadPool(2),
				Executors.newCachedThreadPool(), Executors.newScheduledThreadPool(1), new ForkJoinPool(2)})
			pool.submit(() -> sink++).get();
		new java.util.Timer("timer");
		start("waiter", () -> {
			synchronized (lock) {
				lock.wait();
			}
		});
		start("acceptor", new ServerSocket(0, 1, InetAddress.getLoopbackAddress())::accept);
	}

	/** Both orders of two monitors, which a third keeps apart. */
	static void contended() {
		Object gate = new Object(), first = new Object(), second = new Object();

		for (Object[] order : new Object[][] {{first, second}, {second, first}, {first, second}})
			start("contended", () -> {
				for (;;) {
					synchronized (gate) {
						transfer(order[0], order[1], null);
					}
					debit(order[1]);
					Thread.yield();
				}
			});
	}

	/** Runs transfer() often enough for it to be compiled, with debit() inlined. */
	static void warmUp() {
		CyclicBarrier alone = new CyclicBarrier(1);

		for (int i = 0; i < 30000; i++)
			transfer(new Object(), new Object(), i % 16 == 0 ? alone : null);
	}

	/** Reads one request, and deadlocks before it answers. */
	static void server() throws Exception {
		ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());

		System.out.println("port " + listener.getLocalPort());
		start("acceptor", () -> {
			Socket client = listener.accept();

			new BufferedReader(new InputStreamReader(client.getInputStream())).readLine();
			monitors();
			listener.accept();
			client.close();
		});
	}

	static void sleep() throws Exception {
		Thread.sleep(9999999);
	}

	public static void main(String[] names) throws Exception {
		for (String name : names)
			Scenes.class.getDeclaredMethod(name).invoke(null);
	}
}
