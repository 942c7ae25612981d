name: heap
rules:
  - { on: enter, emit: call.enter, with: { tid: tid, function: function } }
  - { on: leave, emit: call.exit, with: { tid: tid } }
  - { on: malloc, emit: mem.alloc, with: { tid: tid, address: address, size: size } }
  - { on: free, emit: mem.free, with: { tid: tid, address: address } }
