// Calls the function of a custom layer.

KERNEL {
  if (ITEM < items) run(ITEM OPERANDS);
}
