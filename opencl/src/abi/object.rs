//! Objects as a program holds them. A handle is only ever looked up, so a null, stale or wrong one is an error code.

use std::any::Any;
use std::cell::Cell;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, Weak};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_INVALID_VALUE, cl_int};
use rustc_hash::FxHashMap;
use vulclan_runtime::lock;

use super::callback::ObjectCallback;
use super::dispatch::DISPATCH;
use super::from_c::FromC;
use super::pointers::Address;
use crate::status::Result;

pub trait Kind: Send + Sync + 'static {
    /// The code for a handle that is not one of these.
    const INVALID: cl_int;
    /// Whether a forked child may use its parent's.
    const SURVIVES_FORK: bool = false;

    /// Lets go of what must be gone when the program's destructor callbacks run.
    fn before_destructors(&mut self) {}
}

#[repr(C)]
pub struct Object<T> {
    /// The loader finds the driver through the first word of a handle.
    dispatch: Dispatch,
    destructors: Mutex<Vec<(ObjectCallback, Address)>>,
    before_destructors: fn(&mut T),
    inner: T,
}

#[repr(transparent)]
pub struct Dispatch(pub &'static cl_icd_dispatch);

// SAFETY: the table holds only addresses of functions, and is never written to.
unsafe impl Send for Dispatch {}
// SAFETY: as above.
unsafe impl Sync for Dispatch {}

/// The driver's own reference. It keeps the object alive, and does not count among the program's.
pub type Ref<T> = Arc<Object<T>>;

struct Entry {
    object: Weak<dyn Any + Send + Sync>,
    /// The program's references, and while there are any, one of ours that stands for them.
    retained: Option<(u32, Arc<dyn Any + Send + Sync>)>,
    survives_fork: bool,
}

type Objects = FxHashMap<usize, Entry>;

static OBJECTS: LazyLock<Mutex<Objects>> = LazyLock::new(|| {
    // SAFETY: the C library forgets the handlers if this code is unloaded. All three run on the thread that forks.
    unsafe { libc::pthread_atfork(Some(lock_for_fork), Some(unlock_in_parent), Some(unlock_in_child)) };
    Mutex::default()
});

thread_local! {
    /// It has no destructor, since a thread may fork as it ends.
    static LOCKED_FOR_FORK: Cell<Option<ManuallyDrop<MutexGuard<'static, Objects>>>> = const { Cell::new(None) };
}

/// Otherwise the child might find the lock held by a thread that it does not have.
extern "C" fn lock_for_fork() {
    LOCKED_FOR_FORK.set(Some(ManuallyDrop::new(lock(&OBJECTS))));
}

extern "C" fn unlock_in_parent() {
    drop(LOCKED_FOR_FORK.take().map(ManuallyDrop::into_inner));
}

/// Using or destroying the parent's objects would wait for its threads, so in the child their handles are invalid.
extern "C" fn unlock_in_child() {
    if let Some(mut objects) = LOCKED_FOR_FORK.take().map(ManuallyDrop::into_inner) {
        objects.extract_if(|_, entry| !entry.survives_fork).for_each(std::mem::forget);
    }
}

impl<T: Kind> Object<T> {
    pub fn new(inner: T) -> Ref<T> {
        let object = Arc::new(Object {
            dispatch: Dispatch(DISPATCH.0),
            destructors: Mutex::default(),
            before_destructors: T::before_destructors,
            inner,
        });
        let entry = Entry { object: Arc::downgrade(&object) as _, retained: None, survives_fork: T::SURVIVES_FORK };
        lock(&OBJECTS).insert(object.address().0, entry);
        object
    }

    /// Gives the program one more reference.
    pub fn retain(self: &Arc<Self>) -> *mut c_void {
        if let Some(entry) = lock(&OBJECTS).get_mut(&self.address().0) {
            entry.retained.get_or_insert_with(|| (0, self.clone())).0 += 1;
        }
        self.address().to_c()
    }

    /// The caller's own reference keeps the object from being destroyed under the lock.
    pub fn release(self: &Arc<Self>) -> Result {
        let mut objects = lock(&OBJECTS);
        let retained = &mut objects.get_mut(&self.address().0).ok_or(T::INVALID)?.retained;
        *retained =
            Some(retained.take().ok_or(T::INVALID)?).map(|(count, own)| (count - 1, own)).filter(|held| held.0 > 0);
        Ok(())
    }

    pub fn reference_count(&self) -> u32 {
        lock(&OBJECTS).get(&self.address().0).and_then(|entry| entry.retained.as_ref()).map_or(1, |held| held.0)
    }

    pub fn on_destruction(&self, callback: Option<ObjectCallback>, data: Address) -> Result {
        lock(&self.destructors).push((callback.ok_or(CL_INVALID_VALUE)?, data));
        Ok(())
    }
}

impl<T> Object<T> {
    pub fn address(&self) -> Address {
        Address(std::ptr::from_ref(self).expose_provenance())
    }
}

impl<T> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.inner
    }
}

impl<T> Drop for Object<T> {
    fn drop(&mut self) {
        lock(&OBJECTS).remove(&self.address().0);
        (self.before_destructors)(&mut self.inner);
        let destructors = std::mem::take(&mut *lock(&self.destructors));
        destructors.into_iter().rev().for_each(|(callback, data)| callback.call(self.address(), data));
    }
}

/// What a program passes as an object.
#[repr(transparent)]
pub struct Handle<T>(usize, PhantomData<T>);

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T: Kind> Handle<T> {
    pub fn of(address: Address) -> Handle<T> {
        Handle(address.0, PhantomData)
    }

    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    pub fn get(self) -> Result<Ref<T>> {
        let found = lock(&OBJECTS).get(&self.0).and_then(|entry| entry.object.upgrade());
        found.and_then(|object| object.downcast().ok()).ok_or(T::INVALID)
    }

    pub fn retain(self) -> Result {
        self.get().map(|object| _ = object.retain())
    }

    pub fn release(self) -> Result {
        self.get()?.release()
    }

    pub fn on_destruction(self, callback: Option<ObjectCallback>, data: Address) -> Result {
        self.get()?.on_destruction(callback, data)
    }
}

impl<T> FromC<*mut c_void> for Handle<T> {
    unsafe fn from_c(handle: *mut c_void) -> Handle<T> {
        Handle(handle.addr(), PhantomData)
    }
}
