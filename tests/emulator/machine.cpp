// Runs a grid: blocks one after another, and a block's threads as fibers.
//
// A warp runs as far as it can before the next one starts, so a missing __syncthreads shows.
// makecontext only gives a fiber its stack; switches make no system call.
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

typedef unsigned long long Word;
struct uint3 { unsigned x, y, z; };
struct alignas(8) uint2 { unsigned x, y; };
struct SourceLocation { const char* file; unsigned line, column; };

constexpr unsigned MAX_THREADS = 1024, MAX_SHARED = 232448, GUARD = 256;
// Not a power of two, or the tops of all stacks would compete for the same cache lines.
constexpr size_t STACK_BYTES = (512 << 10) + 4160;
constexpr unsigned char POISON = 0xa5;

extern "C" {
uint3 threadIdx, blockIdx, blockDim, gridDim;
alignas(128) unsigned char dynamic_shared_memory[MAX_SHARED + GUARD];
}

typedef void* Place[5];

[[noreturn]] __attribute__((noipa)) static void jump(Place to) { __builtin_longjmp(to, 1); }

enum State { NEW, READY, AT_EXCHANGE, AT_BARRIER, DONE };

static struct Fiber {
  State state;
  unsigned mask;
  Word value;
  Place start, resume;
} fibers[MAX_THREADS];

static unsigned fiber_count, votes;
static uint2 tally;
static Word exchanged[MAX_THREADS];
static Place scheduler, abandon;
static void (*entry)(const void*);
static const void* parameter;
static char message[512];

[[noreturn]] static void fail(const char* what, const SourceLocation* at = nullptr) {
  snprintf(message, sizeof message, "%s (%s:%u) in block %u, thread %u", what,
           at ? at->file : "kernel", at ? at->line : 0, blockIdx.x, threadIdx.x);
  jump(abandon);
}

static void fiber_main() {
  if (__builtin_setjmp(fibers[fiber_count].start)) {
    entry(parameter);
    fibers[threadIdx.x].state = DONE;
  }
  jump(scheduler);
}

static void add_fiber() {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_size = STACK_BYTES;
  context.uc_stack.ss_sp = mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  makecontext(&context, fiber_main, 0);
  if (!__builtin_setjmp(scheduler)) setcontext(&context);
  ++fiber_count;
}

__attribute__((noinline)) static void run(unsigned thread) {
  Fiber& fiber = fibers[threadIdx.x = thread];
  if (!__builtin_setjmp(scheduler)) jump(fiber.state == NEW ? fiber.start : fiber.resume);
}

static void suspend(State state) {
  fibers[threadIdx.x].state = state;
  if (!__builtin_setjmp(fibers[threadIdx.x].resume)) jump(scheduler);
}

// Lets the lanes of `mask` go on, if all of them that have not ended are waiting for each other.
static bool release(unsigned first, unsigned lanes, unsigned mask) {
  unsigned present = 0;
  for (unsigned k = 0; k < lanes; ++k) {
    const Fiber& fiber = fibers[first + k];
    if (!(mask >> k & 1) || fiber.state == DONE) continue;
    if (fiber.state != AT_EXCHANGE || fiber.mask != mask) return false;
    present |= 1u << k;
  }
  for (unsigned k = 0; k < lanes; ++k) {
    if (!(present >> k & 1)) continue;
    Fiber& fiber = fibers[first + k];
    exchanged[first + k] = fiber.value, fiber.mask = present, fiber.state = READY;
  }
  return true;
}

static void run_warp(unsigned first, unsigned lanes) {
  for (bool moved = true; moved;) {
    bool stuck = moved = false;
    for (unsigned k = first; k < first + lanes; ++k)
      if (fibers[k].state <= READY) run(k);
    for (unsigned k = first; k < first + lanes; ++k)
      if (fibers[k].state == AT_EXCHANGE) (release(first, lanes, fibers[k].mask) ? moved : stuck) = true;
    if (stuck && !moved) fail("deadlock: a lane named in a warp operation's mask never came");
  }
}

static void run_block(unsigned threads, unsigned shared) {
  memset(dynamic_shared_memory, POISON, shared + GUARD);
  for (unsigned k = 0; k < threads; ++k) fibers[k].state = NEW;
  do {
    votes = 0;
    for (unsigned k = 0; k < threads; k += 32) run_warp(k, threads - k < 32 ? threads - k : 32);
    tally = {votes, 0};
    for (unsigned k = 0; k < threads; ++k)
      if (fibers[k].state == AT_BARRIER) fibers[k].state = READY, ++tally.y;
  } while (tally.y);
  for (unsigned k = shared; k < shared + GUARD; ++k)
    if (dynamic_shared_memory[k] != POISON) fail("write past the end of dynamic shared memory");
}

extern "C" {
uint2 emulated_barrier(bool vote) {
  votes += vote;
  suspend(AT_BARRIER);
  return tally;
}

const Word* emulated_exchange(unsigned* mask, Word value) {
  Fiber& fiber = fibers[threadIdx.x];
  if (!(*mask >> threadIdx.x % 32 & 1)) fail("a warp operation's mask leaves out its caller");
  fiber.mask = *mask, fiber.value = value;
  suspend(AT_EXCHANGE);
  *mask = fiber.mask;
  return exchanged + threadIdx.x / 32 * 32;
}

// Returns what went wrong, or null.
const char* emulated_launch(void (*kernel)(const void*), const void* argument, unsigned blocks,
                            unsigned threads, unsigned shared) {
  while (fiber_count < threads) add_fiber();
  entry = kernel, parameter = argument;
  gridDim = {blocks, 1, 1}, blockDim = {threads, 1, 1};
  struct sigaction ours = {}, theirs[2];
  ours.sa_handler = [](int signal) { fail(signal == SIGFPE ? "division overflow" : "illegal address"); };
  ours.sa_flags = SA_NODEFER | SA_ONSTACK;
  sigaction(SIGSEGV, &ours, &theirs[0]), sigaction(SIGFPE, &ours, &theirs[1]);
  message[0] = 0;
  if (!__builtin_setjmp(abandon))
    for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) run_block(threads, shared);
  sigaction(SIGSEGV, &theirs[0], nullptr), sigaction(SIGFPE, &theirs[1], nullptr);
  return message[0] ? message : nullptr;
}

void __trap() { fail("trap"); }

// What -fsanitize calls. Each record begins with its place in the source.
void __ubsan_handle_type_mismatch_v1(SourceLocation* at) { fail("misaligned address", at); }
void __ubsan_handle_shift_out_of_bounds(SourceLocation* at) { fail("shift out of range", at); }
void __ubsan_handle_float_cast_overflow(SourceLocation* at) { fail("cast out of range", at); }
void __ubsan_handle_divrem_overflow(SourceLocation* at) { fail("integer division by zero", at); }
void __ubsan_handle_out_of_bounds(SourceLocation* at) { fail("array index out of range", at); }
}
