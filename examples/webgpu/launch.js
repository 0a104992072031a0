// Launches a kernel that `vulclan compile --emit wgsl` made. docs/formats.md describes the steps.

const STORAGE = () => GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;

// A buffer with a copy of a typed array, in whole words.
export function bufferFrom(device, data, usage = STORAGE()) {
  const unit = usage === GPUBufferUsage.UNIFORM ? 16 : 4;
  const size = Math.max(1, Math.ceil(data.byteLength / unit)) * unit;
  const buffer = device.createBuffer({ size, usage, mappedAtCreation: true });
  new Uint8Array(buffer.getMappedRange()).set(new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
  buffer.unmap();
  return buffer;
}

export async function read(device, buffer) {
  const copy = device.createBuffer({ size: buffer.size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
  const commands = device.createCommandEncoder();
  commands.copyBufferToBuffer(buffer, 0, copy, 0, buffer.size);
  device.queue.submit([commands.finish()]);
  await copy.mapAsync(GPUMapMode.READ);
  return copy.getMappedRange().slice(0);
}

// An argument is a GPUBuffer or null, a typed array with a value's bytes, or the number of bytes of local memory.
export async function launch(device, code, description, name, globalSize, args) {
  const kernel = description.kernels.find((kernel) => kernel.name === name);
  const global = [0, 1, 2].map((dimension) => globalSize[dimension] ?? 1);
  const local = kernel.required_work_group_size;
  const groups = global.map((size, dimension) => size / local[dimension]);
  if (!groups.every(Number.isInteger)) throw new Error(`the global size is no multiple of ${local}`);

  // Each buffer gets a number, which is the high word of its addresses.
  const numbered = [];
  const address = (buffer) => (buffer ? BigInt(numbered.indexOf(buffer) + 1 || numbered.push(buffer)) << 32n : 0n);
  const zeroed = (size) => device.createBuffer({ size: Math.max(4, size), usage: STORAGE() });
  const relocated = ({ words, relocations }) => {
    const buffer = zeroed(words.length * 4);
    const view = new DataView(new Uint32Array(words).buffer);
    for (const at of relocations) view.setBigUint64(at, view.getBigUint64(at, true) + address(buffer), true);
    device.queue.writeBuffer(buffer, 0, view);
    return buffer;
  };

  const block = new DataView(new ArrayBuffer(kernel.block_size));
  let localEnd = kernel.local_memory_size;
  kernel.arguments.forEach(({ kind, offset, size }, index) => {
    const given = args[index];
    if (kind === "global" || kind === "constant") {
      block.setBigUint64(offset, address(given), true);
    } else if (kind === "local") {
      const align = 2 ** Math.floor(Math.log2(Math.min(128, Math.max(4, given))));
      const start = Math.ceil(localEnd / align) * align;
      block.setUint32(offset, start, true);
      localEnd = start + given;
    } else {
      new Uint8Array(block.buffer, offset, size).set(new Uint8Array(given.buffer, given.byteOffset, given.byteLength));
    }
  });
  if (localEnd > kernel.local_memory_size + description.local_argument_bytes) {
    throw new Error("the kernel was compiled with too little --local-memory");
  }

  const hidden = {};
  for (const { kind, dimension, offset } of kernel.inputs) {
    const make = {
      global_size: () => global[dimension],
      group_count: () => groups[dimension],
      enqueued_local_size: () => local[dimension],
      work_dim: () => globalSize.length,
      global_base: () => 0,
      global_offset: () => 0,
      group_base: () => 0,
      zero: () => 0,
      buffer_size: () => args[dimension].size,
      status: () => zeroed(4),
      scratch: () => zeroed(kernel.scratch_size * global[0] * global[1] * global[2]),
      block: () => zeroed(kernel.block_size),
      data: () => relocated(kernel.data),
    }[kind];
    if (!make) throw new Error(`this example does not provide the input ${kind}`);
    const value = (hidden[kind] = make());
    block.setBigUint64(offset, typeof value === "number" ? BigInt(value) : address(value), true);
  }
  if (hidden.block) device.queue.writeBuffer(hidden.block, 0, block);

  const bound = kernel.buffers.map(({ argument, input, is_written }) => ({
    buffer: (input ? hidden[input.kind] : args[argument]) ?? zeroed(4),
    type: is_written ? "storage" : "read-only-storage",
  }));
  bound.push({ buffer: bufferFrom(device, block, GPUBufferUsage.UNIFORM), type: "uniform" });

  device.pushErrorScope("validation");
  const layout = device.createBindGroupLayout({
    entries: bound.map(({ type }, binding) => ({ binding, visibility: GPUShaderStage.COMPUTE, buffer: { type } })),
  });
  const commands = device.createCommandEncoder();
  const pass = commands.beginComputePass();
  pass.setPipeline(
    device.createComputePipeline({
      layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
      compute: { module: device.createShaderModule({ code }), entryPoint: kernel.entry_point },
    }),
  );
  const entries = bound.map(({ buffer }, binding) => ({ binding, resource: { buffer } }));
  pass.setBindGroup(0, device.createBindGroup({ layout, entries }));
  pass.dispatchWorkgroups(...groups);
  pass.end();
  device.queue.submit([commands.finish()]);
  const error = await device.popErrorScope();
  if (error) throw new Error(error.message);
  if (hidden.status && new Uint32Array(await read(device, hidden.status))[0]) {
    throw new Error("the kernel reports that its results are wrong");
  }
}
