// scenes NAME...: hangs, and healthy goroutines that look like them, side by side. It is Go 1.18.
package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"time"
)

type account struct {
	balance int
	sync.Mutex
	events chan int
}

var accounts, ledger sync.Mutex

func pause() {
	time.Sleep(100 * time.Millisecond)
}

// Nothing of the first mutex is left in the frame.
func bare(mine, theirs *sync.Mutex) {
	mine.Lock()
	pause()
	theirs.Lock()
}

func transfer(from, to *account) {
	from.Lock()
	defer from.Unlock()
	pause()
	credit(to)
}

func credit(to *account) {
	to.Lock()
	to.balance++
	to.Unlock()
}

func pay() {
	accounts.Lock()
	pause()
	ledger.Lock()
	ledger.Unlock()
	accounts.Unlock()
}

func audit() {
	ledger.Lock()
	defer ledger.Unlock()
	pause()
	accounts.Lock()
	defer accounts.Unlock()
}

func reread(table *sync.RWMutex) {
	table.RLock()
	defer table.RUnlock()
	go rewrite(table)
	pause()
	table.RLock()
}

func rewrite(table *sync.RWMutex) {
	table.Lock()
	defer table.Unlock()
}

func relock(own *account) {
	transfer(own, own)
}

func twice(own *sync.Mutex) {
	own.Lock()
	own.Lock()
}

func publish(to *account) {
	to.Lock()
	defer to.Unlock()
	go subscribe(to)
	to.events <- 1
}

func subscribe(to *account) {
	credit(to)
	<-to.events
}

func hold(own *account) {
	own.Lock()
	defer own.Unlock()
	time.Sleep(time.Hour)
}

func holdBare(own *account) {
	own.Lock()
	time.Sleep(time.Hour)
	own.Unlock()
}

func work(tasks chan int) {
	for range tasks {
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func number(name string) int {
	return must(strconv.Atoi(os.Getenv(name)))
}

func serve() {
	fmt.Println("ready")
	must(must(net.Listen("tcp", "127.0.0.1:0")).Accept())
}

func ask(deadline time.Time) []byte {
	connection := must(net.Dial("tcp", "127.0.0.1:"+os.Getenv("PORT")))
	connection.SetReadDeadline(deadline)
	must(connection.Write([]byte("hello\n")))
	return must(io.ReadAll(connection))
}

func idle() {
	tasks, condition := make(chan int), sync.NewCond(&sync.Mutex{})
	for i := 0; i < 4; i++ {
		go work(tasks)
		go func() {
			condition.L.Lock()
			defer condition.L.Unlock()
			condition.Wait()
		}()
	}
	go func() {
		select {
		case <-tasks:
		case <-time.After(time.Hour):
		}
	}()
	go func() { select {} }()
}

// Both orders of two mutexes, which a third keeps apart.
func contend(gate, first, second *account) {
	for {
		gate.Lock()
		first.Lock()
		credit(second)
		first.Unlock()
		gate.Unlock()
		credit(second)
		time.Sleep(time.Microsecond)
	}
}

var scenes = map[string]func(){
	"mutexes": func() {
		for i := 0; i < 300; i++ {
			held := &sync.Mutex{}
			held.Lock()
			go held.Lock()
		}
	},
	"bare": func() {
		var first, second sync.Mutex
		go bare(&first, &second)
		go bare(&second, &first)
	},
	"deferred": func() {
		first, second := &account{}, &account{}
		go transfer(first, second)
		go transfer(second, first)
	},
	"globals": func() {
		go pay()
		go audit()
	},
	"reread":  func() { go reread(&sync.RWMutex{}) },
	"relock":  func() { go relock(&account{}) },
	"twice":   func() { go twice(&sync.Mutex{}) },
	"channel": func() { go publish(&account{events: make(chan int)}) },
	"nil":     func() { go work(nil) },
	"slow": func() {
		for _, holder := range []func(*account){hold, holdBare, holdBare} {
			own := &account{}
			go holder(own)
			pause()
			go credit(own)
		}
	},
	"group": func() {
		var group sync.WaitGroup
		own := &account{}
		go hold(own)
		pause()
		group.Add(1)
		go func() {
			defer group.Done()
			credit(own)
		}()
		group.Wait()
	},
	"ticker": func() {
		go func() {
			for {
				pause()
			}
		}()
	},
	"undone": func() {
		var group sync.WaitGroup
		group.Add(2)
		go group.Done()
		group.Wait()
	},
	"contended": func() {
		gate, first, second := &account{}, &account{}, &account{}
		for i := 0; i < 2; i++ {
			go contend(gate, first, second)
			go contend(gate, second, first)
		}
	},
	"crowd": func() {
		for i := number("GOROUTINES"); i > 0; i-- {
			go work(make(chan int))
		}
	},
	"fetch": func() {
		answer := make(chan []byte)
		go func() { answer <- ask(time.Time{}) }()
		<-answer
	},
	"deadline": func() { ask(time.Now().Add(time.Hour)) },
	"pipe": func() {
		child := exec.Command("sleep", "9999")
		input := must(child.StdinPipe())
		child.Start()
		must(input.Write(make([]byte, 1<<20)))
	},
	"echo": func() {
		child := exec.Command("cat")
		input, output := must(child.StdinPipe()), must(child.StdoutPipe())
		child.Start()
		must(input.Write(make([]byte, 1<<20)))
		must(io.ReadAll(output))
	},
	"idle":  idle,
	"serve": serve,
}

func main() {
	for _, name := range os.Args[1:] {
		scenes[name]()
	}
}
