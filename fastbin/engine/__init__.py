"""The one way through: plan a call, cut it into tasks, run them, and collect the results.

A `Plan` says how the bits of two inputs add up to each pair's counts and which scorer turns
those into values. A `Task` is a range of rows and a range of panels (512 right rows each).
A collector cuts the tasks, computes each as a pure function of the plan, and merges the
partial results in any order. `threads` owns the threads; nothing else starts one.
"""
