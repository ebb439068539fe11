// Package graph finds cycles and orders in directed graphs whose vertices are 0 to n-1.
package graph

import "slices"

// Graph lists the successors of each vertex.
type Graph [][]int

// Components returns the strongly connected components, each after all that it
// leads to, and the index of each vertex's component. It is Tarjan's algorithm.
func (g Graph) Components() (components [][]int, componentOf []int) {
	const open = -1
	visited, low := make([]int, len(g)), make([]int, len(g))
	componentOf = slices.Repeat([]int{open}, len(g))
	var stack []int
	count := 0

	var visit func(vertex int)
	visit = func(vertex int) {
		count++
		visited[vertex], low[vertex] = count, count
		base := len(stack)
		stack = append(stack, vertex)
		for _, next := range g[vertex] {
			if visited[next] == 0 {
				visit(next)
			}
			if componentOf[next] == open {
				low[vertex] = min(low[vertex], low[next])
			}
		}
		if low[vertex] == visited[vertex] {
			for _, member := range stack[base:] {
				componentOf[member] = len(components)
			}
			slices.Sort(stack[base:])
			components = append(components, slices.Clone(stack[base:]))
			stack = stack[:base]
		}
	}
	for vertex := range g {
		if visited[vertex] == 0 {
			visit(vertex)
		}
	}
	return components, componentOf
}

// Path returns a shortest path from one vertex to another of the same
// component, with both ends.
func (g Graph) Path(from, to int, componentOf []int) []int {
	previous := map[int]int{from: from}
	for queue := []int{from}; len(queue) > 0 && queue[0] != to; queue = queue[1:] {
		for _, next := range g[queue[0]] {
			if _, seen := previous[next]; !seen && componentOf[next] == componentOf[from] {
				previous[next] = queue[0]
				queue = append(queue, next)
			}
		}
	}
	path := []int{to}
	for vertex := to; vertex != from; {
		vertex = previous[vertex]
		path = append(path, vertex)
	}
	slices.Reverse(path)
	return path
}
