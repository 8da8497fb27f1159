"""docling_convert.py PDF [URL MODEL] converts the PDF with docling's own pipeline for granite-docling, and prints JSON.

With a server's URL, docling asks that server. Without one, it runs the model itself, on transformers.
"""

import json
import sys
import time

from docling.datamodel.base_models import InputFormat
from docling.datamodel.pipeline_options import VlmConvertOptions, VlmPipelineOptions
from docling.datamodel.vlm_engine_options import ApiVlmEngineOptions, TransformersVlmEngineOptions, VlmEngineType
from docling.document_converter import DocumentConverter, PdfFormatOption
from docling.pipeline.vlm_pipeline import VlmPipeline

pdf, *server = sys.argv[1:]
if server:
    url = server[0] + "/v1/chat/completions"
    engine = ApiVlmEngineOptions(engine_type=VlmEngineType.API, url=url, params={"model": server[1]}, timeout=600)
else:
    engine = TransformersVlmEngineOptions()
model = VlmConvertOptions.from_preset("granite_docling", engine_options=engine)
options = VlmPipelineOptions(vlm_options=model, enable_remote_services=bool(server))
pipeline = PdfFormatOption(pipeline_cls=VlmPipeline, pipeline_options=options)
converter = DocumentConverter(format_options={InputFormat.PDF: pipeline})
converter.initialize_pipeline(InputFormat.PDF)
began = time.perf_counter()
result = converter.convert(pdf)
seconds = time.perf_counter() - began
answers = [page.predictions.vlm_response.text for page in result.pages]
print(json.dumps({"seconds": seconds, "markdown": result.document.export_to_markdown(), "answers": answers}))
