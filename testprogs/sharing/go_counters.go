// A counter for each goroutine. They change threads, so every thread comes to write every counter.
package main

import "fmt"

const workers = 3

func main() {
	var counters [workers]*uint64
	together := newLines()
	for worker := range counters {
		counters[worker] = &together[worker]
		if variant == "fixed" {
			counters[worker] = &newLines()[0]
		}
	}
	if variant == "fixed" {
		fmt.Println("expect none")
	} else {
		expect("false", counters[0])
	}
	runGoroutines(workers, func(worker int) { count(counters[worker]) })
}
