"""Ways to judge the methods: labels and the simulated wiki."""
