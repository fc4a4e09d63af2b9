"""What the review page can change. Each action checks what was shown, and keeps its way back."""

from fastapi import APIRouter

from facefactor.web.actions import erasure, faces, folders, people, undoing

router = APIRouter(prefix="/do")
for module in erasure, faces, folders, people, undoing:
    router.include_router(module.router)
