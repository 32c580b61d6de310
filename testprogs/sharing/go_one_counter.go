// True sharing: one counter for all the goroutines.
package main

func main() {
	counter := &newLines()[0]
	expect("true", counter)
	runGoroutines(3, func(int) { count(counter) })
}
