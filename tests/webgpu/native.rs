//! A host on wgpu that knows a kernel only by its interface description.

use std::collections::HashMap;

use serde_json::Value;
use wgpu::util::{BufferInitDescriptor, DeviceExt};
use wgpu::{Buffer, BufferBindingType, BufferUsages};

use crate::cases::{Given, LAUNCHES, Launch};
use crate::support::Folder;

struct Host {
    device: wgpu::Device,
    queue: wgpu::Queue,
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().unwrap().iter()
}

/// The block, and the content of each buffer by its argument's index or its input's kind.
fn fill(launch: &Launch, kernel: &Value, groups: [u64; 3]) -> (Vec<u8>, HashMap<String, Vec<u8>>) {
    let (mut block, mut buffers) = (vec![0; number(&kernel["block_size"]) as usize], HashMap::new());
    let mut put =
        |place: &Value, bytes: &[u8]| block[number(&place["offset"]) as usize..][..bytes.len()].copy_from_slice(bytes);
    let mut local_end = number(&kernel["local_memory_size"]);
    for (index, (argument, given)) in list(&kernel["arguments"]).zip(&launch.arguments).enumerate() {
        match given {
            Given::Value(bytes) => put(argument, bytes),
            Given::Buffer(bytes) => {
                buffers.insert(index.to_string(), bytes.clone());
                put(argument, &((buffers.len() as u64) << 32).to_le_bytes());
            }
            Given::Null(size) if argument["kind"] == "local" => {
                put(argument, &local_end.next_multiple_of(128).to_le_bytes());
                local_end = local_end.next_multiple_of(128) + *size as u64;
            }
            Given::Null(_) => {}
        }
    }
    for input in list(&kernel["inputs"]) {
        let (kind, dimension) = (input["kind"].as_str().unwrap(), input["dimension"].as_u64().unwrap_or(0) as usize);
        let address = (buffers.len() as u64 + 1) << 32;
        let mut provide = |bytes: Vec<u8>| buffers.insert(kind.to_owned(), bytes).map_or(address, |_| unreachable!());
        let value = match kind {
            "global_size" => launch.global.get(dimension).copied().unwrap_or(1),
            "group_count" => groups[dimension],
            "enqueued_local_size" => number(&kernel["required_work_group_size"][dimension]),
            "work_dim" => launch.global.len() as u64,
            "status" | "block" => provide(vec![0; 4]),
            "scratch" => {
                provide(vec![0; (number(&kernel["scratch_size"]) * launch.global.iter().product::<u64>()) as usize])
            }
            "data" => provide(
                serde_json::from_value::<vulclan_ir::interface::ModuleData>(kernel["data"].clone())
                    .unwrap()
                    .bytes_at(address),
            ),
            _ => 0,
        };
        put(input, &value.to_le_bytes());
    }
    buffers.entry("block".into()).and_modify(|bytes| bytes.clone_from(&block));
    (block, buffers)
}

impl Host {
    fn open(required_features: wgpu::Features) -> Host {
        let adapter = pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default())).unwrap();
        let wanted = wgpu::DeviceDescriptor { required_features, ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&wanted)).unwrap();
        Host { device, queue }
    }

    fn buffer(&self, bytes: &[u8], usage: BufferUsages) -> Buffer {
        let contents = &[bytes, &vec![0; 16 - bytes.len() % 16]].concat();
        self.device.create_buffer_init(&BufferInitDescriptor { label: None, contents, usage })
    }

    fn submit(&self, record: impl FnOnce(&mut wgpu::CommandEncoder)) {
        let mut commands = self.device.create_command_encoder(&Default::default());
        record(&mut commands);
        self.queue.submit([commands.finish()]);
    }

    fn read(&self, buffer: &Buffer) -> Vec<u8> {
        let copy = self.buffer(&vec![0; buffer.size() as usize], BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        self.submit(|commands| commands.copy_buffer_to_buffer(buffer, 0, &copy, 0, buffer.size()));
        copy.map_async(wgpu::MapMode::Read, .., Result::unwrap);
        let timeout = Some(std::time::Duration::from_secs(120));
        self.device.poll(wgpu::PollType::Wait { submission_index: None, timeout }).unwrap();
        copy.get_mapped_range(..).unwrap().to_vec()
    }

    fn run(&self, launch: &Launch, module: &wgpu::ShaderModule, entry_point: &str) {
        let (device, kernel) = (&self.device, &launch.description["kernels"][0]);
        let groups = [0, 1, 2]
            .map(|dim| launch.global.get(dim).unwrap_or(&1) / number(&kernel["required_work_group_size"][dim]));
        let (block, contents) = fill(launch, kernel, groups);
        let storage = |bytes: &[u8]| self.buffer(bytes, BufferUsages::STORAGE | BufferUsages::COPY_SRC);
        let buffers: HashMap<_, _> = contents.iter().map(|(key, bytes)| (key.clone(), storage(bytes))).collect();

        let binding = |bound: &Value| {
            let key = bound["input"]["kind"].as_str().map_or_else(|| bound["argument"].to_string(), str::to_owned);
            let ty = BufferBindingType::Storage { read_only: bound["is_written"] == false };
            (buffers.get(&key).cloned().unwrap_or_else(|| storage(&[])), ty)
        };
        let uniform = (self.buffer(&block, BufferUsages::UNIFORM), BufferBindingType::Uniform);
        let bound: Vec<_> = list(&kernel["buffers"]).map(binding).chain([uniform]).collect();
        let (mut types, mut entries) = (Vec::new(), Vec::new());
        for (binding, (buffer, ty)) in (0..).zip(&bound) {
            let ty = wgpu::BindingType::Buffer { ty: *ty, has_dynamic_offset: false, min_binding_size: None };
            types.push(wgpu::BindGroupLayoutEntry {
                binding,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty,
                count: None,
            });
            entries.push(wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
        }
        let layout =
            &device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &types });
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });
        let layouts = wgpu::PipelineLayoutDescriptor { bind_group_layouts: &[Some(layout)], ..Default::default() };
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(&launch.name),
            layout: Some(&device.create_pipeline_layout(&layouts)),
            module,
            entry_point: Some(entry_point),
            compilation_options: Default::default(),
            cache: None,
        });
        self.submit(|commands| {
            let mut pass = commands.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(groups[0] as u32, groups[1] as u32, groups[2] as u32);
        });
        launch.check(|index| self.read(&buffers[&index.to_string()]));
    }
}

#[test]
fn wgpu_gives_the_expected_values() {
    let host = Host::open(wgpu::Features::empty());
    for launch in LAUNCHES.iter() {
        let source = wgpu::ShaderSource::Wgsl(launch.code.as_str().into());
        let module = host.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        host.run(launch, &module, launch.description["kernels"][0]["entry_point"].as_str().unwrap());
    }
}

#[test]
fn the_hlsl_gives_them_too_when_glslang_compiles_it() {
    let host = Host::open(wgpu::Features::PASSTHROUGH_SHADERS);
    for launch in LAUNCHES.iter() {
        println!("{}", launch.name);
        let entry_point = launch.hlsl_entry_point.as_str();
        let folder = Folder::new().with("k.hlsl", &launch.hlsl);
        folder.tool("glslangValidator", &format!("-D -V -S comp -e {entry_point} k.hlsl -o k.spv")).succeeds();
        folder.tool("spirv-val", "--target-env vulkan1.1 k.spv").succeeds();
        let spirv = folder.read("k.spv");
        let descriptor = wgpu::ShaderModuleDescriptorPassthrough {
            spirv: Some(wgpu::util::make_spirv_raw(&spirv)),
            entry_points: vec![wgpu::PassthroughShaderEntryPoint {
                name: entry_point.into(),
                workgroup_size: (0, 0, 0),
            }]
            .into(),
            ..Default::default()
        };
        #[allow(unsafe_code)]
        // SAFETY: the module has passed the validator, and `run` binds what its description lists.
        let module = unsafe { host.device.create_shader_module_passthrough(descriptor) };
        host.run(launch, &module, entry_point);
    }
}
